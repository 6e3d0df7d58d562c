// Plain scenery: roofs, bridges, walls, poles, trees. With DEPTH it only casts shadows or masks the ground.
// uv.y is a roof's metres above the street, and otherwise 0.

varying vec3 at;
varying vec3 albedo;  // without FINE, the finished colour
flat varying vec4 facing;  // and how much of the street lamps' light it gets

#ifdef VERTEX
void main() {
    at = placed(flattened(position));
    facing = vec4(normal.xyz, uv.y > 0.0 ? 0.0 : 0.7);
    albedo = linear(color.rgb);
#if !FINE
    albedo = scenery(albedo * (daylight(normal.xyz, 1.0) + LAMPLIGHT * (cover_at(at).a * 0.43 * facing.w * lamps * float(NIGHT))), at).rgb;
#endif
    gl_Position = project(at, color.a * 255.0);
}
#elif DEPTH
void main() { fragment = vec4(0.0); }
#elif FINE
void main() { fragment = scenery(albedo * lighting(at, facing.xyz, sunlit(at, facing.xyz), facing.w), at); }
#else
void main() { fragment = vec4(albedo, 1.0); }
#endif
