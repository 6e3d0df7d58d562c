// One agent, and the track that moves it.
using System;
using System.IO;

namespace Lanelife
{
    /// <summary>How to draw an agent. Both indicators are hazard lights.</summary>
    [Flags]
    public enum ShowFlags
    {
        /// <summary>In a tunnel.</summary>
        Hidden = 1,
        /// <summary>Its brake lights are on.</summary>
        Braking = 2,
        /// <summary>Its left indicator is on.</summary>
        Left = 4,
        /// <summary>Its right indicator is on.</summary>
        Right = 8,
        /// <summary>A player's body.</summary>
        Player = 16,
    }

    /// <summary>What an agent is doing.</summary>
    public enum AgentState { Move, Wait, Dwell, Idle }

    /// <summary>
    /// What keeps an agent where it is: traffic, a prop, parked by a player, or lent to a client's physics.
    /// </summary>
    public enum Footing { Traffic, Prop, Parked, Lent }

    /// <summary>A car, a walker or any other agent. It is one object from its arrival until it has faded out.</summary>
    public sealed class Agent
    {
        const int BeaconExtra = 1, FootingExtra = 2, LineExtra = 3;

        /// <summary>The same for every client, and never reused.</summary>
        public long Id;
        /// <summary>An index into the catalog.</summary>
        public int Type, AgentClass;
        /// <summary>0xRRGGBB.</summary>
        public uint Color;
        /// <summary>The lead's id on every car of a train, else 0.</summary>
        public long Consist;
        /// <summary>The player whose body this is, or 0.</summary>
        public int Owner;
        /// <summary>The centre of the footprint, in the server's axes.</summary>
        public double X, Y, Z;
        /// <summary>In radians, 0 along +Z and π/2 along +X.</summary>
        public double Heading;
        /// <summary>In radians. Nose up is positive. A walker who has fallen has ±π/2.</summary>
        public double Pitch;
        /// <summary>In m/s.</summary>
        public double Speed;
        /// <summary>In rad/m, positive to the left.</summary>
        public double Curvature;
        /// <summary>Metres since it entered, for wheels and strides.</summary>
        public double Odometer;
        /// <summary>0 to 1, as it fades in and out.</summary>
        public double Alpha;
        /// <summary>What it is doing.</summary>
        public AgentState State;
        /// <summary>Its lights, and whether to draw it.</summary>
        public ShowFlags Show;
        /// <summary>Flashing lights and a siren.</summary>
        public bool Beacon;
        /// <summary>What keeps it where it is.</summary>
        public Footing Footing;
        /// <summary>The number that a bus, tram or train shows, if it is on a line.</summary>
        public string Line = "";
        /// <summary>When it entered.</summary>
        public double Entered;
        /// <summary>When it left, and infinity until then.</summary>
        public double Left = double.PositiveInfinity;
        /// <summary>True once it has faded out, and is no longer listed.</summary>
        public bool Gone;
        /// <summary>Yours, such as the node that draws it.</summary>
        public object UserData;

        internal Agent Copy() => (Agent)MemberwiseClone();

        internal void ClearExtras()
        {
            Beacon = false;
            Footing = Footing.Traffic;
            Line = "";
        }

        internal void SetExtra(int kind, uint value)
        {
            if (kind == BeaconExtra) Beacon = value != 0;
            if (kind == FootingExtra) Footing = (Footing)value;
            if (kind != LineExtra) return;
            byte[] text = { (byte)value, (byte)(value >> 8), (byte)(value >> 16), (byte)(value >> 24) };
            Line += System.Text.Encoding.UTF8.GetString(text).TrimEnd('\0');
        }
    }

    /// <summary>What the server last said of an agent's motion, and how far the agent is drawn from that.</summary>
    sealed class Track
    {
        const double BlendSeconds = 0.3, BodyBlendSeconds = 0.5; // a player's moves are harder to foresee
        const double MaxBlendMetres = 8; // a larger correction is a teleport
        const double Turn = 2 * Math.PI;
        const double PlaceUnit = 0.01, AngleUnit = Turn / 65536, SpeedUnit = 0.01;
        const double AccelUnit = 1.0 / 16, CurvatureUnit = 1.0 / 32768;
        const int ShowMask = 31, StateShift = 5, StateMask = 3, TickMask = 0xffff;

        public readonly Agent Agent = new Agent();
        public int Look;
        public bool WasDrawn;
        long tick;
        double x, y, z, heading, pitch, speed, accel, curvature, odometer;
        double corrected, errorX, errorY, errorZ, errorHeading; // the errors are as they were at `corrected`
        bool isPlaced;

        /// <summary>Reads a track from after its handle.</summary>
        public void Read(BinaryReader data, long snapshotTick)
        {
            tick = snapshotTick - ((snapshotTick - data.ReadUInt16()) & TickMask);
            x = data.ReadInt32() * PlaceUnit;
            y = data.ReadInt32() * PlaceUnit;
            z = data.ReadInt32() * PlaceUnit;
            heading = data.ReadInt16() * AngleUnit;
            pitch = data.ReadInt16() * AngleUnit;
            speed = data.ReadInt16() * SpeedUnit;
            curvature = data.ReadInt16() * CurvatureUnit;
            accel = data.ReadSByte() * AccelUnit;
            Look = data.ReadByte();
        }

        /// <summary>Puts an agent on its arc, at a steady acceleration, or where it came to a stop.</summary>
        public void Extrapolate(Agent agent, double atTick, int tickRate)
        {
            var seconds = (atTick - tick) / tickRate;
            if (speed * accel < 0) seconds = Math.Min(seconds, -speed / accel);
            var distance = (speed + accel * seconds / 2) * seconds;
            var halfTurn = curvature * distance / 2;
            var chord = distance * (1 - halfTurn * halfTurn * (1.0 / 6 - halfTurn * halfTurn / 120));
            var bearing = heading + halfTurn;
            agent.X = x + chord * Math.Sin(bearing);
            agent.Y = y + distance * pitch;
            agent.Z = z + chord * Math.Cos(bearing);
            agent.Heading = bearing + halfTurn;
            agent.Speed = speed + accel * seconds;
            agent.Odometer = odometer + distance;
            agent.Pitch = pitch;
            agent.Curvature = curvature;
            agent.Show = (ShowFlags)(Look & ShowMask);
            agent.State = (AgentState)((Look >> StateShift) & StateMask);
        }

        /// <summary>Adds what is left of the last correction.</summary>
        public void Blend(Agent agent, double now)
        {
            var share = Math.Min(1 - (now - corrected) / (Agent.Owner != 0 ? BodyBlendSeconds : BlendSeconds), 1);
            if (share <= 0) return;
            agent.X += errorX * share;
            agent.Y += errorY * share;
            agent.Z += errorZ * share;
            agent.Heading += errorHeading * share;
        }

        /// <summary>Starts to blend from where the agent was drawn to where its new track has it.</summary>
        public void Correct(Agent before, Agent after, double now)
        {
            double east = before.X - after.X, south = before.Z - after.Z, turn = before.Heading - after.Heading;
            var share = isPlaced && east * east + south * south < MaxBlendMetres * MaxBlendMetres ? 1 : 0;
            errorX = east * share;
            errorY = (before.Y - after.Y) * share;
            errorZ = south * share;
            errorHeading = (turn - Turn * Math.Floor(turn / Turn + 0.5)) * share;
            odometer += before.Odometer - after.Odometer;
            corrected = now;
            isPlaced = true;
        }
    }
}
