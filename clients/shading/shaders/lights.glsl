// A vehicle's lamps and its beam on the road. extra.x is a Shine, and uv runs from -1 to 1.

varying vec2 spot;
flat varying vec4 light;  // its fourth is 1 on a beam

#ifdef VERTEX
layout(location = 5) in vec4 place;  // as in agent.glsl
layout(location = 6) in vec4 motion;
layout(location = 8) in vec4 status;

void main() {
    int shine = int(extra.x);
    bool braking = (int(status.y * 255.0 + 0.5) & SHOW_BRAKING) != 0;
    vec3 at = place.xyz + posed(position, motion.x, place.w);
    float towards = -dot(posed(vec3(0, 0, 1), motion.x, place.w), normalize(at)), strength = lamps * 0.42;
    if (shine == SHINE_HEAD) strength = smoothstep(-0.15, 0.6, towards);
    if (shine == SHINE_TAIL) strength = smoothstep(-0.15, 0.6, -towards) * (braking ? 0.85 : 0.6);
    if (shine != SHINE_TAIL && int(status.w * 255.0 + 0.5) == LAMPS_TAIL) strength = 0.0;
#if !FINE
    // A beam that starts beside the camera would cover most of the picture.
    if (shine == SHINE_BEAM) strength *= smoothstep(7.0, 11.0, (projection * vec4(place.xyz, 1.0)).w);
#endif
    light = vec4(color.rgb * strength * headlights * status.x * sqrt(clearness(at)), shine == SHINE_BEAM);
    if (shine != SHINE_BEAM) at = sprite(at, shine == SHINE_HEAD ? 0.7 : braking ? 0.45 : 0.36, 3.0);
    spot = uv;
    gl_Position = project(strength > 0.0 ? at : place.xyz, 0.0);
}
#else
void main() {
    float along = spot.y * 0.5 + 0.5;
    float beam = (1.0 - smoothstep(0.3, 1.0, abs(spot.x) / (0.16 + 0.84 * along))) * smoothstep(0.0, 0.1, along) * (0.8 - along) * (1.25 - along);
    fragment = vec4(light.a > 0.5 ? light.rgb * beam : shining(light.rgb, spot), 1.0);
}
#endif
