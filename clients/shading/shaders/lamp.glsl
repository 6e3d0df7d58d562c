// A signal's lenses. uv.x is 0 for green, 1 for amber and 2 for red. extra is (cycle, offset, green, amber) in ticks.

varying vec3 at;
flat varying vec3 light;

#ifdef VERTEX
void main() {
    ivec4 plan = ivec4(extra);
    int moment = (tick + plan.y) % max(plan.x, 1);
    int showing = moment < plan.z ? 0 : moment < plan.z + plan.w ? 1 : 2;
    at = placed(position);
    light = linear(color.rgb) * (showing == int(uv.x) ? 1.0 : 0.015);
    gl_Position = project(at, 0.0);
}
#else
void main() { fragment = hazed(light, at); }
#endif
