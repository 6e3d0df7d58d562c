// Paints the minimap from above. placement.xy is a chunk's corner, and placement.z the size of a metre, in clip space.
// placement.w says what the mesh is: 0 land cover, 1 roofs, 2 surfaces.

varying vec4 tint;
varying float fringe;

#ifdef VERTEX
void main() {
    if (placement.w == 0.0) tint = color.b > 0.5 ? vec4(0.13, 0.3, 0.48, 1.0) : vec4(0.13, 0.24, 0.18, color.g);
    else if (placement.w == 1.0) tint = vec4(0.23, 0.26, 0.31, 1.0);
    else tint = vec4(0.68, 0.72, 0.78, int(extra.z) == STYLE_LANE || int(extra.z) == STYLE_JUNCTION ? 1.0 : 0.22);
    fringe = placement.w == 0.0 ? uv.x / (extra.x + FEATHER * 0.5) : 0.0;
    gl_Position = vec4(position.xz * placement.z + placement.xy, 0.0, 1.0);
}
#else
void main() { fragment = vec4(tint.rgb, abs(fringe) > 1.0 ? 0.0 : tint.a); }
#endif
