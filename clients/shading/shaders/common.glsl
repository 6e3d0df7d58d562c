// Shared by every shader. Positions are relative to the eye, so they stay exact far from the origin.

layout(std140) uniform Frame {
    mat4 projection;
    mat4 to_shadow;
    mat4 to_ray;         // from the screen to a direction
    vec3 eye;            // wrapped to the noise's period
    float time;
    vec2 focus;          // the middle of the loaded map
    float reach;         // where scenery ends
    float haze;          // per metre
    vec2 cover_corner;
    float cover_scale;
    float shadow_texel;  // metres
    float thermal;       // 0 to 1
    float spotlight;     // how far the unselected recede
    float screen_point;  // metres across a point of the screen, at a distance of one metre
    int tick;
    float plain;         // the height of the land beyond the map
    float rain;          // 0 to 1, as is the fog
    float fog;
    // A row of the table of daylight. Light is added in linear space, taken as the square of a stored colour.
    vec3 to_sun;         // or the moon
    float lamps;
    vec3 sunlight;
    float lit_windows;   // their share
    vec3 skylight;
    float overcast;
    vec3 bounce;
    float headlights;
    vec3 horizon;
    float stars;
    vec3 zenith;
    vec4 beam_from;      // the headlights of the car that the camera follows
    vec4 beam_ahead;     // zero if there is none
};

// A software renderer runs every branch, so what is off is compiled out.
#if !EFFECTS
#define thermal 0.0
#define spotlight 0.0
#endif

// It also takes twenty times as long to read a uniform as a flat varying, so without FINE the vertices relay them.
#if !FINE
flat varying vec4 relayed_horizon;
flat varying vec4 relayed_zenith;
flat varying vec4 relayed_level;
flat varying vec3 relayed_map;
flat varying vec3 relayed_cover;
#endif
#if FINE || defined(VERTEX)
#define level_light daylight(vec3(0, 1, 0), 1.0)
#else
#define horizon relayed_horizon.xyz
#define haze relayed_horizon.w
#define zenith relayed_zenith.xyz
#define lamps relayed_zenith.w
#define level_light relayed_level.xyz
#define rain relayed_level.w
#define focus relayed_map.xy
#define reach relayed_map.z
#define cover_corner relayed_cover.xy
#define cover_scale relayed_cover.z
#endif

uniform vec4 placement;
uniform sampler2DShadow shadow_map;
uniform sampler2D noise_map;
uniform sampler2D cover_map;
uniform sampler2D lane_table;

const vec3 LAMPLIGHT = vec3(1.0, 0.72, 0.42);
const vec3 GRASS = vec3(0.205, 0.285, 0.105);
const vec3 DARK = vec3(0.003, 0.004, 0.008);
const vec3 SELECTED = vec3(0.15, 0.85, 1.0);
const vec3 LUMA = vec3(0.3, 0.55, 0.15);

vec3 linear(vec3 color) { return color * color; }

float hash(vec2 p) {
    vec3 q = fract(p.xyx * 0.1031);
    q += dot(q, q.yzx + 33.33);
    return fract((q.x + q.y) * q.z);
}

// Flowing at 0, congested at 1. Brightness rises all the way, so the scale reads without hue.
vec3 heat_color(float heat) {
    const vec3 stops[5] = HEAT_SCALE;
    vec3 color = stops[0];
    for (int i = 1; i < 5; i++) color = mix(color, stops[i], clamp(heat * 4.0 - float(i - 1), 0.0, 1.0));
    return linear(color);
}

// The share of the light from a place that gets through the air.
float clearness(vec3 at) {
    float depth = length(at.xz) * haze;
    float left = max(1.0 - 0.125 * depth * depth / (depth + 0.25), 0.0);
    left *= left;
    left *= left;
    return left * left;  // near enough to an exponential, which is dear in software
}

// 0 within the loaded map, rising to 1 where it ends.
float outside(vec3 at) { return smoothstep(0.8, 1.0, length(at.xz - focus) / reach); }

// Red is paving, green is parks, blue is water, and alpha is the street lamps' light.
vec4 cover_at(vec3 at) { return textureLod(cover_map, (at.xz - cover_corner) * cover_scale, 0.0); }

vec3 daylight(vec3 facing, float sun) {
    return mix(bounce, skylight, facing.y * 0.35 + 0.65) + sunlight * max(dot(facing, to_sun), 0.0) * sun;
}

// `exposed` is how much of the street lamps' light gets to this height.
vec3 lamplight(vec3 at, vec3 facing, vec4 cover, float exposed) {
#if NIGHT
    float pool = (cover.a * cover.a * 0.95 + min(cover.r, 0.5) * 0.13) * (0.7 + 0.3 * facing.y) * exposed;
    vec3 light = LAMPLIGHT * pool;
#if FINE
    vec3 away = at - beam_from.xyz, ray = normalize(away);
    float cone = clamp(dot(ray, beam_ahead.xyz) * 7.0 - 6.0, 0.0, 1.0), dipped = clamp(1.0 - (ray.y - beam_ahead.y) * 7.0, 0.0, 1.0);
    light += vec3(1.0, 0.95, 0.82) * cone * cone * dipped * (0.5 + max(-dot(ray, facing), 0.0)) * 630.0 / (350.0 + dot(away, away));
#endif
    return light * lamps;
#else
    return vec3(0.0);
#endif
}

// All the light on a surface, of which `sun` is from `sunlit`.
vec3 lighting(vec3 at, vec3 facing, float sun, float exposed) {
#if NIGHT
    return daylight(facing, sun) + lamplight(at, facing, cover_at(at), exposed);
#else
    return daylight(facing, sun);
#endif
}

vec3 sky(vec3 ray) {
    float height = max(ray.y, 0.0);
    return mix(horizon, zenith, height * 1.3 / (height + 0.3));
}

// On the thermal map, everything but traffic goes dark.
vec3 dimmed(vec3 color) {
    return mix(color, DARK + dot(color, LUMA) * vec3(0.035, 0.048, 0.075), thermal);
}

vec3 receded(vec3 color, float selected) {
    return mix(color, mix(color, vec3(dot(color, LUMA)), 0.6) * 0.42, spotlight * (1.0 - selected));
}

// Scenery melts into open country where the loaded map ends.
vec3 edged(vec3 color, float beyond) {
    vec3 country = receded(dimmed(GRASS * level_light), 0.0);
    return mix(color, country, beyond);
}

vec4 hazed(vec3 color, float clear) {
    vec3 mist = receded(mix(horizon, DARK, thermal), 0.0);
    return vec4(sqrt(mix(mist, max(color, 0.0), clear)), 1.0);
}

vec4 scenery(vec3 color, vec3 at) { return hazed(edged(receded(dimmed(color), 0.0), outside(at)), clearness(at)); }

#ifdef VERTEX
layout(location = 0) in vec3 position;
layout(location = 1) in vec4 normal;
layout(location = 2) in vec4 color;
layout(location = 3) in vec2 uv;
layout(location = 4) in vec4 extra;

// Scenery sinks into the plain where the loaded map ends, so that nothing pops in.
vec3 placed(vec3 local) {
    vec3 at = local + placement.xyz;
    at.y = mix(at.y, min(at.y, plain - 0.1), outside(at));
    return at;
}

// Buildings sink on the thermal map, so that they hide no street. uv.y is the height above it.
vec3 flattened(vec3 local) { return local - vec3(0.0, max(uv.y, 0.0) * thermal * 0.9, 0.0); }

void relay() {
#if !FINE
    relayed_horizon = vec4(horizon, haze);
    relayed_zenith = vec4(zenith, lamps);
    relayed_level = vec4(level_light, rain);
    relayed_map = vec3(focus, reach);
    relayed_cover = vec3(cover_corner, cover_scale);
#endif
}

// Surfaces that share a plane are kept apart by sinking each layer a fraction of a pixel.
vec4 project(vec3 at, float layer) {
    relay();
    float depth = (projection * vec4(at, 1.0)).w;
    vec4 clip = projection * vec4(at - vec3(0.0, layer * (0.008 + depth * 4e-5), 0.0), 1.0);
    clip.z += layer * 6e-7 * clip.w;
    return clip;
}

vec2 turned(vec2 v, float angle) { return v * cos(angle) + vec2(-v.y, v.x) * sin(angle); }

vec3 posed(vec3 v, float pitch, float heading) {
    v.zy = turned(v.zy, pitch);
    v.zx = turned(v.zx, heading);
    return v;
}

// This corner of a square that faces the camera, a little in front of its lamp, and at least so many points in radius.
vec3 sprite(vec3 middle, float radius, float points) {
    float distance = length(middle);
    radius = max(radius, min(radius, 1.0) * points * screen_point * distance);
    return middle * max(1.0 - 0.5 / distance, 0.0) + (normalize(to_ray[0].xyz) * uv.x + normalize(to_ray[1].xyz) * uv.y) * radius;
}

// 0 for green, 1 for amber and 2 for red, by a plan of (cycle, offset, green, amber) in ticks.
int showing(vec4 ticks) {
    ivec4 plan = ivec4(ticks);
    int moment = (tick + plan.y) % max(plan.x, 1);
    return moment < plan.z ? 0 : moment < plan.z + plan.w ? 1 : 2;
}

// Red is heat, green is whether anything is on the lane, and blue is whether it is selected.
vec4 lane_state(float lane) {
    int index = int(lane + placement.w + 0.5);
    ivec2 cell = ivec2(index % TABLE_WIDTH, index / TABLE_WIDTH);
    return cell.y < textureSize(lane_table, 0).y ? texelFetch(lane_table, cell, 0) : vec4(0.0);
}
#else
out vec4 fragment;

// Smooth values from 0 to 1, in cells of `size` metres.
vec4 noise(vec2 at, float size) {
#if FINE
    return texture(noise_map, at / (size * NOISE_SIDE));
#else
    return vec4(0.5);
#endif
}

// How much of this pixel lies within `half_width` of zero.
float band(float x, float half_width, float blur) {
    return max(min(x + blur * 0.5, half_width) - max(x - blur * 0.5, -half_width), 0.0) / blur;
}

// Bands that repeat at each half unit, and melt into their mean when too fine to see.
float stripes(float x, float share) {
    float blur = fwidth(x) + 1e-4, inside = share * 0.5 - abs(fract(x) - 0.5);
#if FINE
    return mix(clamp(inside / blur + 0.5, 0.0, min(share / blur, 1.0)), share, clamp(blur * 2.2 - 0.55, 0.0, 1.0));
#else
    return blur < 0.45 ? clamp(inside / blur + 0.5, 0.0, 1.0) : share;
#endif
}

float sunlit(vec3 at, vec3 facing) {
#if SHADOWS
    vec3 p = (to_shadow * vec4(at + facing * shadow_texel * 1.8, 1.0)).xyz;
    float edge = smoothstep(0.85, 1.0, max(abs(p.x), abs(p.y)));
    p = p * 0.5 + 0.5;
    float step = 0.6 / float(SHADOWS);
    float lit = texture(shadow_map, p + vec3(step, step * 0.4, 0)) + texture(shadow_map, p - vec3(step, step * 0.4, 0))
        + texture(shadow_map, p + vec3(-step * 0.4, step, 0)) + texture(shadow_map, p - vec3(-step * 0.4, step, 0));
    return mix(lit * 0.25, 1.0, edge);
#else
    return 1.0;
#endif
}

// A lamp's halo, with a core that burns out to white.
vec3 shining(vec3 light, vec2 spot) {
    float falloff = max(1.0 - length(spot), 0.0);
    return light * falloff * falloff * 1.3 + max(light.r, light.g) * smoothstep(0.68, 0.92, falloff) * 0.6;
}
#endif
