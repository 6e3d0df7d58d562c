// Paints land use from above into the cover map: red for paving, green for parks, blue for water.
// It is whole out to extra.x metres from a line, and then fades.

varying vec3 use;
varying vec2 offset;

#ifdef VERTEX
void main() {
    use = color.rgb;
    offset = vec2(uv.x, extra.x);
    gl_Position = vec4((position.xz + placement.xz - cover_corner) * cover_scale * 2.0 - 1.0, 0.0, 1.0);
}
#else
void main() { fragment = vec4(use * (1.0 - (abs(offset.x) - offset.y) / FEATHER), 1.0); }
#endif
