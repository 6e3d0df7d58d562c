// The glow at night of street lamps and signals. color.a and extra are a lens and its plan, as in lamp.glsl.

varying vec2 spot;
flat varying vec3 light;

#ifdef VERTEX
void main() {
    vec3 middle = placed(position);
    bool is_signal = extra.x > 1.0;
    float seen = is_signal ? smoothstep(0.0, 0.5, -dot(normal.xyz, normalize(middle))) : 1.0;
    seen *= float(showing(extra) == int(color.a * 255.0 + 0.5)) * (1.0 - outside(middle));
    spot = uv;
    light = color.rgb * seen * lamps * sqrt(clearness(middle));
    gl_Position = project(sprite(middle, seen > 0.0 ? (is_signal ? 0.8 : 1.5) : 0.0, 2.6), 0.0);
}
#else
void main() { fragment = vec4(shining(light, spot), 1.0); }
#endif
