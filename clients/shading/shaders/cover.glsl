// Paints land use from above into the cover map: half red for paving and full red for a car park, green for parks,
// and blue for water. It is whole out to extra.x metres from a line, and then fades. Alpha is a lamp's pool of light.

varying vec4 use;
varying vec3 offset;

#ifdef VERTEX
void main() {
    use = color;
    offset = vec3(uv, extra.x);
    gl_Position = vec4((position.xz + placement.xz - cover_corner) * cover_scale * 2.0 - 1.0, 0.0, 1.0);
}
#else
void main() {
    float pool = 1.0 - length(offset.xy);
    fragment = use * vec4(vec3(min(1.0 - (abs(offset.x) - offset.z) / FEATHER, 1.0)), smoothstep(-0.15, 1.0, pool) * min(pool * 8.0, 1.0));
}
#endif
