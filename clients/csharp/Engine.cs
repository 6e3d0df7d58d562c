// Converts between the server's axes and those of the engine that compiles this file.
//
// Godot's axes are the server's. Unity's are left-handed, and its glTF importers mirror x, so this does too:
// agents then stand on an imported map, and an imported model faces its transform's forward.
#if UNITY_5_3_OR_NEWER || GODOT
using System;
#if GODOT
using Quaternion = Godot.Quaternion;
using Vector3 = Godot.Vector3;
#else
using Quaternion = UnityEngine.Quaternion;
using Vector3 = UnityEngine.Vector3;
#endif

namespace Lanelife
{
    /// <summary>Gives and takes the engine's own vectors and rotations.</summary>
    public static class EngineAxes
    {
#if GODOT
        const int Mirror = 1;
#else
        const int Mirror = -1;
#endif

        /// <summary>A place of the server's, in the engine.</summary>
        public static Vector3 ToEngine(this Point place) =>
            new Vector3((float)(Mirror * place.X), (float)place.Y, (float)place.Z);

        /// <summary>A place in the engine, as the server has it.</summary>
        public static Point ToServer(this Vector3 place) => new Point(Mirror * place[0], place[1], place[2]);

        /// <summary>The server's heading for a direction in the engine.</summary>
        public static double ToHeading(this Vector3 forward) => Math.Atan2(Mirror * forward[0], forward[2]);

        /// <summary>The rotation of a model that faces +Z.</summary>
        public static Quaternion RotationOf(double heading, double pitch = 0)
        {
            double turnSine = Math.Sin(Mirror * heading / 2), turnCosine = Math.Cos(heading / 2);
            double tiltSine = Math.Sin(-pitch / 2), tiltCosine = Math.Cos(pitch / 2);
            return new Quaternion(
                (float)(turnCosine * tiltSine), (float)(turnSine * tiltCosine),
                (float)(-turnSine * tiltSine), (float)(turnCosine * tiltCosine));
        }

        /// <summary>The centre of an agent's footprint.</summary>
        public static Vector3 Position(this Agent agent) => new Point(agent.X, agent.Y, agent.Z).ToEngine();

        /// <summary>The rotation of an agent's model, which faces +Z.</summary>
        public static Quaternion Rotation(this Agent agent) => RotationOf(agent.Heading, agent.Pitch);

        /// <summary>Sets the camera, which the ring and the stream follow.</summary>
        public static void Move(this Client client, Vector3 position, Vector3 forward) =>
            client.Move(position.ToServer(), forward.ToHeading());

        /// <summary>Sets the pose of the player's body.</summary>
        public static void MoveBody(this Client client, Vector3 position, Vector3 forward, double speed) =>
            client.MoveBody(position.ToServer(), forward.ToHeading(), speed);
    }
}
#endif
