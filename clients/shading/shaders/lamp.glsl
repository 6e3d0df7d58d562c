// A signal's lenses. uv.x is 0 for green, 1 for amber and 2 for red. extra is (cycle, offset, green, amber) in ticks.

varying vec3 at;
flat varying vec3 light;

#ifdef VERTEX
void main() {
    at = placed(position);
    light = linear(color.rgb) * (showing(extra) == int(uv.x) ? 1.0 : 0.015 * (1.0 - 0.9 * lamps));
    gl_Position = project(at, 0.0);
}
#else
void main() { fragment = hazed(light, clearness(at)); }
#endif
