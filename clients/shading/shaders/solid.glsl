// Plain scenery: bridges, walls, poles, trees. With DEPTH it only casts shadows or masks the ground.

varying vec3 at;
varying vec3 facing;
varying vec3 albedo;  // without FINE, already lit
varying vec2 air;

#ifdef VERTEX
void main() {
    at = placed(position);
    air = vec2(clearness(at), outside(at));
    facing = normal.xyz;
    albedo = linear(color.rgb);
#if !FINE
    albedo *= daylight(facing, 1.0) + LAMPLIGHT * (cover_at(at).a * 0.3 * lamps * float(NIGHT));
#endif
    gl_Position = project(at, color.a * 255.0);
}
#elif DEPTH
void main() { fragment = vec4(0.0); }
#elif FINE
void main() { fragment = scenery(albedo * lighting(at, facing, sunlit(at, facing), 0.7), at, air); }
#else
void main() { fragment = scenery(albedo, at, air); }
#endif
