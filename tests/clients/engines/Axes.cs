// Calls the conversion of axes, with stand-ins for the two types that it needs of an engine.
using Lanelife;
#if GODOT
using Godot;

namespace Godot
#else
using UnityEngine;

namespace UnityEngine
#endif
{
    public struct Vector3
    {
        internal readonly float[] Parts;
        public Vector3(float x, float y, float z) { Parts = new[] { x, y, z }; }
        public float this[int index] => Parts[index];
    }

    public struct Quaternion
    {
        internal readonly float[] Parts;
        public Quaternion(float x, float y, float z, float w) { Parts = new[] { x, y, z, w }; }
    }
}

static class Axes
{
    public static Payload Convert(Point place, double heading, double pitch)
    {
        var agent = new Agent { X = place.X, Y = place.Y, Z = place.Z, Heading = heading, Pitch = pitch };
        Vector3 position = agent.Position();
        return new Payload
        {
            ["position"] = position.Parts, ["rotation"] = agent.Rotation().Parts,
            ["back"] = position.ToServer(), ["bearing"] = position.ToHeading(),
        };
    }
}
