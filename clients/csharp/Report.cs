// The poses that a client tells the server, twenty times a second.
using System;
using System.IO;

namespace Lanelife
{
    /// <summary>The camera's and the body's latest poses.</summary>
    sealed class Report
    {
        const byte Kind = 2, Camera = 1, Body = 2, Clock = 4;
        const int Bytes = 80, BodyAt = 4;
        readonly double[] poses = new double[9]; // x, y, z and heading of each, then the body's speed
        int has;
        ushort clock;

        public void SetCamera(Point place, double heading)
        {
            SetPose(0, place, heading);
            has |= Camera;
        }

        public void SetBody(Point place, double heading, double speed, double now)
        {
            if (!Point.IsFinite(speed)) throw new ArgumentException("speed: expected a finite number");
            SetPose(BodyAt, place, heading);
            poses[poses.Length - 1] = speed;
            clock = (ushort)((long)Math.Round(now * 1000) & ushort.MaxValue);
            has |= Body | Clock;
        }

        public void ForgetBody() => has &= Camera;

        /// <summary>Tells a hello where the camera is, if it has been placed.</summary>
        public void AddPlace(Payload hello)
        {
            if ((has & Camera) == 0) return;
            hello["pos"] = new Point(poses[0], poses[1], poses[2]);
            hello["heading"] = poses[3];
        }

        /// <summary>The message. Only the first that carries a pose says when the body had it.</summary>
        public byte[] Take(uint acknowledged)
        {
            var bytes = new byte[Bytes];
            var writer = new BinaryWriter(new MemoryStream(bytes));
            writer.Write(Kind);
            writer.Write((byte)has);
            writer.Write((has & Clock) != 0 ? clock : (ushort)0);
            writer.Write(acknowledged);
            foreach (var value in poses) writer.Write(value);
            has &= ~Clock;
            return bytes;
        }

        void SetPose(int at, Point place, double heading)
        {
            if (!Point.IsFinite(place.X + place.Y + place.Z + heading))
            {
                throw new ArgumentException("expected a finite position and heading");
            }
            poses[at] = place.X;
            poses[at + 1] = place.Y;
            poses[at + 2] = place.Z;
            poses[at + 3] = heading;
        }
    }
}
