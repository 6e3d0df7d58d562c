// The glow of a beacon or a hazard light, which faces the camera. uv runs from -1 to 1.

varying vec2 spot;
flat varying vec4 light;

#ifdef VERTEX
layout(location = 5) in vec4 place;  // x, y, z, radius
layout(location = 6) in vec4 paint;  // red, green, blue, brightness

const float SMALLEST_POINTS = 11.0;  // of radius, for a lamp that has a metre of it

void main() {
    spot = uv;
    light = paint;
    gl_Position = project(sprite(place.xyz, place.w, SMALLEST_POINTS), 0.0);
}
#else
void main() {
    float falloff = max(1.0 - length(spot), 0.0);
    float core = smoothstep(0.72, 0.9, falloff);
    fragment = vec4(mix(light.rgb, vec3(1.0), core * light.a * 0.8), max(min(falloff * falloff * 2.2, 1.0) * light.a, core));
}
#endif
