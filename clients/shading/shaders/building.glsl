// uv is (windows along the wall, metres above the street). extra is (seed, wall height, has shops); all 0 on a roof.

varying vec3 at;
varying vec3 facing;
varying vec3 albedo;
varying vec2 wall;
flat varying vec3 house;

#ifdef VERTEX
void main() {
    at = placed(position - vec3(0.0, max(uv.y, 0.0) * thermal * 0.9, 0.0));  // no street hides on the thermal map
    facing = normal.xyz;
    albedo = linear(color.rgb);
    wall = uv;
    house = extra.xyz;
    gl_Position = project(at, 0.0);
}
#else
const float STOREY = 3.2;

void main() {
    float seed = house.x, top = house.y, storey = wall.y / STOREY;
    float tower = step(TOWER, top);
    float shop = step(storey, 1.0) * house.z;
    float walled = step(0.0, wall.y) * step(floor(storey) + 1.0, top / STOREY + 0.1) * step(0.001, wall.x);
    float wide = mix(0.34 + 0.2 * fract(seed * 7.0), 0.84, max(tower, shop));
    float tall = mix(0.48, 0.66, max(tower, shop));
    float pane = stripes(wall.x, wide) * stripes(storey, tall) * walled;
    vec3 surface = albedo;
    vec3 glass = vec3(0.035, 0.055, 0.08) + tower * vec3(0.03, 0.08, 0.13);
#if FINE
    float frame = stripes(wall.x, wide + 0.07) * stripes(storey, tall + 0.08) * walled;
    float blur = fwidth(wall.y) + 1e-4;
    float ledge = max(band(wall.y - top + 0.2, 0.25, blur), band(wall.y - STOREY, 0.1, blur) * house.z);
    surface *= 1.0 - 0.3 * shop;
    surface = mix(surface, vec3(0.74, 0.72, 0.66), max(frame * (1.0 - tower), ledge * step(0.1, top)) * 0.8);
    pane *= 1.0 - stripes(wall.x, 0.025) * 0.8;
    float curtain = mix(hash(floor(vec2(wall.x, storey)) + seed * 90.0), 0.5, smoothstep(0.2, 0.6, fwidth(wall.x)));
    glass += sky(reflect(normalize(at), facing) * vec3(1, -1, 1)) * (0.06 + 0.22 * curtain * curtain);
#else
    glass += vec3(0.04, 0.06, 0.09);
#endif
    float grounded = top > 0.0 ? 0.72 + 0.28 * smoothstep(0.0, 7.0, wall.y) : 1.0;
    fragment = scenery(mix(surface, glass, pane) * daylight(facing, sunlit(at, facing)) * grounded, at);
}
#endif
