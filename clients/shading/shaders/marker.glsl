// Flat overlays: rings, view cones and routes. placement.w is a heading. uv is a step, in points, that gives lines their width.

varying vec4 tint;

#ifdef VERTEX
void main() {
    mat2 turn = mat2(cos(placement.w), -sin(placement.w), sin(placement.w), cos(placement.w));
    vec3 at = position;
    at.xz = turn * at.xz;
    at += placement.xyz;
    at.xz += turn * uv * screen_point * length(at);
    tint = vec4(color.rgb, extra.x);
    gl_Position = project(at, 0.0);
}
#else
void main() { fragment = tint; }
#endif
