// Streaks of rain, in a box that wraps round the eye. position is in the unit cube, and extra.x the rain at which one shows.

varying float opacity;

#ifdef VERTEX
const float BOX = 32.0;  // m; it divides the period of `eye`
const vec3 FALL = vec3(0.9, -9.0, 0.5);

void main() {
    vec3 at = (fract(position + (FALL * time - eye) / BOX) - 0.5) * BOX;
    float distance = length(at);
    at += FALL * uv.y * 0.035 + normalize(to_ray[0].xyz) * uv.x * max(0.003, 0.5 * screen_point * distance);
    opacity = 0.3 * smoothstep(0.5, 2.0, distance) * (1.0 - smoothstep(0.2 * BOX, 0.55 * BOX, distance));
    gl_Position = extra.x < rain ? project(at, 0.0) : vec4(2.0, 2.0, 2.0, 1.0);
}
#else
void main() { fragment = vec4(sqrt(horizon * 1.3 + 0.1), opacity); }
#endif
