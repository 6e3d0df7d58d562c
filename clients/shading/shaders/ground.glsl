// The land and its water, coloured from the cover map. placement.w is -1 for the plain.

varying vec3 at;
varying vec3 facing;
varying vec3 light;  // by day, with no shadow

#ifdef VERTEX
void main() {
    at = placement.w < 0.0 ? position + placement.xyz : placed(position);
    facing = normal.xyz;
    light = daylight(facing, 1.0);
    gl_Position = project(at, color.a * 255.0);
}
#else
const vec3 PAVING = vec3(0.41, 0.385, 0.34);
const vec3 TARMAC = vec3(0.145, 0.148, 0.155);
const vec3 LAWN = vec3(0.15, 0.27, 0.08);
const vec3 SHORE = vec3(0.42, 0.37, 0.25);
const vec3 WATER = vec3(0.02, 0.115, 0.17);
const float RIVER = 120.0;  // metres

float water_at(vec2 spot) { return textureLod(cover_map, (spot - cover_corner) * cover_scale, 0.0).b; }

// Water at the edge of the loaded map goes on to the horizon, if it is wider than a river.
float open_sea() {
    vec2 outward = normalize(at.xz - focus), edge = focus + outward * reach * 0.8;
    vec2 aside = vec2(-outward.y, outward.x) * RIVER;
    float wet = min(water_at(edge + aside), water_at(edge - aside));
#if FINE
    wet = min(wet, water_at(edge - outward * RIVER * 1.5));
#endif
    return wet * min(outside(at) * 20.0, 1.0);
}

void main() {
    vec2 world = at.xz + eye.xz;
    float mapped = 1.0 - outside(at);
    vec4 cover = cover_at(at);
    vec4 broad = noise(world, 64.0), fine = noise(world + time * step(0.5, cover.b) * 0.4, 1.0);
    vec4 edges = cover.rgbr - vec4(0.25, 0.5, 0.5, 0.8);
    vec4 crisp = clamp(edges / (fwidth(edges) + 0.02) + 0.5, 0.0, 1.0) * mapped;
    if (mapped < 1.0) crisp.b = max(crisp.b, open_sea());
    vec3 land = mix(GRASS * (0.8 + 0.4 * broad.r) + (broad.g - 0.5) * vec3(0.06, 0.015, 0.0), PAVING, crisp.r);
    land = mix(land, LAWN * (0.85 + 0.3 * broad.b), crisp.g);
    land = mix(land, TARMAC, crisp.a) * (0.95 + 0.1 * fine.r) * (1.0 - 0.3 * rain);
    land = mix(land, SHORE, smoothstep(0.0, 0.3, cover.b) * (1.0 - crisp.r) * mapped);
    vec3 up = normalize(mix(vec3(0, 1, 0), facing, mapped));

#if FINE
    float sun = sunlit(at, up);
    vec3 falling = daylight(up, sun);
    vec3 ripple = normalize(vec3(fine.g - 0.5, 22.0, fine.b - 0.5));
    vec3 mirrored = reflect(normalize(at), ripple);
    float glancing = pow(1.0 - clamp(mirrored.y, 0.0, 1.0), 4.0);
    vec3 water = mix(WATER * falling, sky(mirrored), 0.07 + 0.55 * glancing);
    water += sunlight * pow(max(dot(mirrored, to_sun), 0.0), 200.0) * sun * 0.5;
#else
    vec3 falling = mix(level_light, light, mapped);
    float glancing = 1.0 - abs(at.y) / length(at);
    vec3 water = mix(WATER * falling, mix(zenith, horizon, glancing * glancing), 0.07 + 0.55 * glancing * glancing * glancing * glancing);
#endif

    land *= falling + lamplight(at, up, cover, mapped);
    vec3 color = dimmed(mix(land, water, crisp.b) * (1.0 - 0.8 * thermal)) + thermal * crisp.b * vec3(0, 0.004, 0.012);
    fragment = hazed(receded(color, 0.0), clearness(at));
}
#endif
