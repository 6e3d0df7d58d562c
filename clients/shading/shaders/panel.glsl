// Dear ImGui's triangles. placement.xy is the window's size in points.

uniform sampler2D image;
varying vec2 spot;
varying vec4 tint;

#ifdef VERTEX
// Its vertices are (position, uv, colour), which arrive in the first three attributes.
void main() {
    spot = normal.xy;
    tint = color;
    gl_Position = vec4((position.xy / placement.xy * 2.0 - 1.0) * vec2(1, -1), 0.0, 1.0);
}
#else
void main() { fragment = tint * texture(image, spot); }
#endif
