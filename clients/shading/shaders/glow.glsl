// The halo of a critical junction. uv runs from -1 to 1, and extra.x is its heat.

varying vec2 spot;
flat varying float heat;

#ifdef VERTEX
void main() {
    spot = uv;
    heat = extra.x;
    gl_Position = project(position + placement.xyz, 0.0);
}
#else
void main() {
    float falloff = max(1.0 - length(spot), 0.0);
    float strength = mix(0.4, 1.0, smoothstep(CRITICAL_HEAT, 1.0, heat)) * (0.85 + 0.15 * sin(time * 3.0));
    fragment = vec4(sqrt(heat_color(heat * 0.85)) * falloff * falloff * strength * thermal, 1.0);
}
#endif
