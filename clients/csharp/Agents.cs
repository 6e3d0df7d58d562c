// Reads snapshots, and works out the agents' poses between them.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;

namespace Lanelife
{
    /// <summary>A snapshot's header, with the count of its extras.</summary>
    sealed class SnapshotHeader
    {
        const int Bytes = 24, LeaveBytes = 2, EnterBytes = 28, TrackBytes = 26, LookBytes = 3;
        const int CountBytes = 4, ExtraBytes = 8;
        const double PaceUnit = 1.0 / 256;
        public readonly bool Reset;
        public readonly double Pace;
        public readonly int Leaves, Enters, Tracks, Looks;
        public readonly uint Sequence, Extras;
        public readonly long Tick;

        /// <summary>Checks that the snapshot is whole, and leaves the reader at its first record.</summary>
        public SnapshotHeader(BinaryReader data)
        {
            var stream = data.BaseStream;
            if (stream.Length < Bytes)
            {
                throw new ProtocolException($"a snapshot of {stream.Length} bytes is shorter than its header");
            }
            stream.Position = 1;
            Reset = data.ReadBoolean();
            Pace = data.ReadUInt16() * PaceUnit;
            Leaves = data.ReadUInt16();
            Enters = data.ReadUInt16();
            Tracks = data.ReadUInt16();
            Looks = data.ReadUInt16();
            Sequence = data.ReadUInt32();
            Tick = data.ReadInt64();
            long end = Bytes + Leaves * LeaveBytes + Enters * EnterBytes + Tracks * TrackBytes + Looks * LookBytes;
            if (end + CountBytes <= stream.Length)
            {
                stream.Position = end;
                Extras = data.ReadUInt32();
                end += CountBytes + (long)Extras * ExtraBytes;
            }
            if (end > stream.Length)
            {
                throw new ProtocolException($"a snapshot of {stream.Length} bytes is shorter than its counts say");
            }
            stream.Position = Bytes;
        }
    }

    /// <summary>
    /// The agents that a client has been sent. It fades arrivals and removals, and blends corrections in.
    /// </summary>
    sealed class Agents
    {
        const double FadeSeconds = 0.6;
        public int TickRate = 1;
        /// <summary>Those that were drawn and have faded out, until the game is told.</summary>
        public readonly Queue<Agent> Departed = new Queue<Agent>();
        readonly Dictionary<int, Track> byHandle = new Dictionary<int, Track>();
        readonly Dictionary<long, Track> byId = new Dictionary<long, Track>(); // with those that are fading out
        readonly List<Track> tracks = new List<Track>();
        readonly List<Agent> drawn = new List<Agent>();
        readonly Agent before = new Agent(), after = new Agent();
        int[] classOfType = { 0 };

        public void SetTypes(Catalog catalog)
        {
            classOfType = catalog.Types.Select(type => type.AgentClass).DefaultIfEmpty().ToArray();
            foreach (var track in tracks) Classify(track.Agent);
        }

        public Agent Find(long id)
        {
            Track track;
            return byId.TryGetValue(id, out track) ? track.Agent : null;
        }

        public void Apply(BinaryReader data, SnapshotHeader header, double drawnTick, double now)
        {
            DropFaded(now);
            if (header.Reset) foreach (var handle in byHandle.Keys.ToArray()) Leave(handle, now);
            for (var count = 0; count < header.Leaves; count++) Leave(data.ReadUInt16(), now);
            for (var count = 0; count < header.Enters; count++) Enter(data, now);
            for (var count = 0; count < header.Tracks; count++) Retrack(data, header.Tick, drawnTick, now);
            for (var count = 0; count < header.Looks; count++)
            {
                var track = ReadHandle(data);
                var look = data.ReadByte();
                if (track != null) track.Look = look;
            }
            if (header.Extras > 0) data.ReadUInt32();
            for (var count = 0; count < header.Extras; count++)
            {
                var track = ReadHandle(data);
                var kind = data.ReadUInt16();
                var value = data.ReadUInt32();
                track?.Agent.SetExtra(kind, value);
            }
        }

        public List<Agent> Drawn(double tick, double now)
        {
            DropFaded(now);
            drawn.Clear();
            foreach (var track in tracks)
            {
                var agent = track.Agent;
                track.Extrapolate(agent, tick, TickRate);
                track.Blend(agent, now);
                var arrived = (Math.Min(now, agent.Left) - agent.Entered) / FadeSeconds;
                agent.Alpha = Math.Max(Math.Min(arrived, 1), 0) * Math.Min(1 - (now - agent.Left) / FadeSeconds, 1);
                track.WasDrawn = true;
                drawn.Add(agent);
            }
            return drawn;
        }

        public List<Agent> Exact(double tick)
        {
            var exact = new List<Agent>();
            foreach (var track in byHandle.Values)
            {
                var agent = track.Agent.Copy();
                track.Extrapolate(agent, tick, TickRate);
                agent.Alpha = 1;
                exact.Add(agent);
            }
            return exact;
        }

        void DropFaded(double now)
        {
            var kept = 0;
            for (var index = 0; index < tracks.Count; index++)
            {
                var agent = tracks[index].Agent;
                agent.Gone = agent.Left <= now - FadeSeconds;
                if (agent.Gone && tracks[index].WasDrawn) Departed.Enqueue(agent);
                if (agent.Gone) byId.Remove(agent.Id);
                else tracks[kept++] = tracks[index];
            }
            tracks.RemoveRange(kept, tracks.Count - kept);
        }

        Track ReadHandle(BinaryReader data)
        {
            Track track;
            byHandle.TryGetValue(data.ReadUInt16(), out track);
            return track;
        }

        void Leave(int handle, double now)
        {
            Track track;
            if (byHandle.TryGetValue(handle, out track)) track.Agent.Left = now;
            byHandle.Remove(handle);
        }

        void Enter(BinaryReader data, double now)
        {
            int handle = data.ReadUInt16(), type = data.ReadUInt16();
            var color = data.ReadUInt32();
            var id = data.ReadInt64();
            Track track; // one that comes straight back, as after a reconnection, carries on as it was
            if (!byId.TryGetValue(id, out track))
            {
                tracks.Add(byId[id] = track = new Track());
                track.Agent.Entered = now;
            }
            byHandle[handle] = track;
            var agent = track.Agent;
            agent.Id = id;
            agent.Type = type;
            agent.Color = color;
            agent.Consist = data.ReadInt64();
            agent.Owner = data.ReadInt32();
            agent.Left = double.PositiveInfinity;
            agent.ClearExtras();
            Classify(agent);
        }

        // One that is fading out may be of a type that a new catalog has dropped.
        void Classify(Agent agent)
        {
            agent.Type = Math.Min(agent.Type, classOfType.Length - 1);
            agent.AgentClass = classOfType[agent.Type];
        }

        void Retrack(BinaryReader data, long tick, double drawnTick, double now)
        {
            var track = ReadHandle(data) ?? new Track();
            track.Extrapolate(before, drawnTick, TickRate);
            track.Blend(before, now);
            track.Read(data, tick);
            track.Extrapolate(after, drawnTick, TickRate);
            track.Correct(before, after, now);
        }
    }
}
