// A client's copy of the world near it. It is fed messages, and has no socket.
using System;
using System.Collections.Generic;
using System.IO;

namespace Lanelife
{
    /// <summary>
    /// The agents, map and players that a server has sent. A <c>now</c> is in seconds, on the clock that it is fed by.
    /// </summary>
    public class Replica
    {
        const byte SnapshotKind = 1;
        // A server allows a body the greater of a sprint and a multiple of its type's `max`.
        const double Sprint = 10, OverType = 2, UsualBodySpeed = 70, SpeedMargin = 0.8;
        readonly Agents agents = new Agents();
        readonly TickClock clock = new TickClock();
        readonly Dictionary<string, Chunk> chunks = new Dictionary<string, Chunk>();
        readonly Dictionary<int, string> players = new Dictionary<int, string>();
        readonly List<TrafficLight> signals = new List<TrafficLight>();
        int signalsRevision;

        /// <summary>Raised by <see cref="Agents"/> for each agent that it listed before, and no longer does.</summary>
        public event Action<Agent> AgentGone;

        /// <summary>Null until the server has let the client in.</summary>
        public Welcome Welcome { get; private set; }
        /// <summary>A new object whenever it changes.</summary>
        public Catalog Catalog { get; private set; } = new Catalog(default(Value));
        /// <summary>By "COLUMN_ROW". A changed chunk is a new object.</summary>
        public IReadOnlyDictionary<string, Chunk> Chunks => chunks;
        /// <summary>Rises whenever <see cref="Chunks"/> changes.</summary>
        public int MapRevision { get; private set; }
        /// <summary>The players' names.</summary>
        public IReadOnlyDictionary<int, string> Players => players;
        /// <summary>What a game shows.</summary>
        public GameState Game { get; } = new GameState();
        /// <summary>The clock and the weather.</summary>
        public Sky Sky { get; private set; } = new Sky();
        /// <summary>The last snapshot's.</summary>
        public long Tick { get; private set; }
        /// <summary>The last snapshot's, and 0 until the first after a welcome.</summary>
        public uint Sequence { get; private set; }
        /// <summary>Simulated seconds per real second; 0 while paused.</summary>
        public double Pace { get; private set; } = 1;

        /// <summary>
        /// Applies a binary frame. One of an unknown kind is ignored, and one that is cut short changes nothing.
        /// </summary>
        public void Feed(byte[] frame, double now)
        {
            if (frame.Length == 0 || frame[0] != SnapshotKind) return;
            var data = new BinaryReader(new MemoryStream(frame));
            var header = new SnapshotHeader(data);
            Tick = header.Tick;
            Sequence = header.Sequence;
            Pace = header.Pace;
            clock.Observe(Tick, Pace * agents.TickRate, now);
            agents.Apply(data, header, clock.Tick(now), now);
        }

        /// <summary>Applies the map that a text frame holds.</summary>
        public void Feed(Value message)
        {
            switch (message["type"].Content as string)
            {
                case "welcome":
                    Welcome = new Welcome(message);
                    Tick = message["tick"].Long;
                    Sequence = 0;
                    agents.TickRate = Welcome.TickRate;
                    chunks.Clear();
                    players.Clear();
                    Game.Reset();
                    Sky = new Sky();
                    MapRevision++;
                    break;
                case "catalog":
                    agents.SetTypes(Catalog = new Catalog(message));
                    break;
                case "roster":
                    foreach (var pair in message["joined"].Items) players[pair[0].Int] = pair[1].Text;
                    foreach (var player in message["left"].Items) players.Remove(player.Int);
                    break;
                case "event":
                    if (message["name"].Text == "sky") Sky = new Sky(message["data"]);
                    else Game.Follow(message["name"].Text, message["data"]);
                    break;
                case "chunk":
                    chunks[Chunk.NameOf(message["key"])] = new Chunk(message);
                    MapRevision++;
                    break;
                case "drop_chunks":
                    foreach (var key in message["keys"].Items) chunks.Remove(Chunk.NameOf(key));
                    MapRevision++;
                    break;
            }
        }

        /// <summary>The fractional tick that <see cref="Agents"/> shows.</summary>
        public double TickAt(double? now = null) => clock.Tick(now ?? Monotonic.Now);

        /// <summary>The time of day that <see cref="Agents"/> shows, from 0 up to 24.</summary>
        public double Hour(double? now = null) => Sky.HourAt(TickAt(now) / agents.TickRate);

        /// <summary>
        /// The agents to draw: corrections are blended in, and those that have left are fading out.
        /// Each call updates the same list and the same objects, and allocates nothing.
        /// </summary>
        public List<Agent> Agents(double? now = null)
        {
            var time = now ?? Monotonic.Now;
            var drawn = agents.Drawn(clock.Tick(time), time);
            while (agents.Departed.Count > 0)
            {
                var agent = agents.Departed.Dequeue();
                AgentGone?.Invoke(agent);
            }
            return drawn;
        }

        /// <summary>One of <see cref="Agents"/>, as the last call left it, or null.</summary>
        public Agent FindAgent(long id) => agents.Find(id);

        /// <summary>Copies of the agents exactly as their tracks say, with no blending or fading.</summary>
        public List<Agent> AgentsAt(double tick) => agents.Exact(tick);

        /// <summary>The traffic lights of all the chunks. The list is reused.</summary>
        public List<TrafficLight> Signals(double? now = null)
        {
            if (signalsRevision != MapRevision) FindSignals();
            var tick = TickAt(now);
            foreach (var signal in signals) signal.Light = signal.Mark.LightAt(tick);
            return signals;
        }

        /// <summary>
        /// The speed that a body of this type should keep under, so that the server never corrects it.
        /// </summary>
        public double TopSpeed(int type)
        {
            var kind = Catalog.Types[type];
            var unstated = Catalog.Classes[kind.AgentClass].Motion == "walk" ? 0 : double.PositiveInfinity;
            var fastest = kind.Components["ambientRole"]["max"].Content as double? ?? unstated;
            var limit = Welcome.Fields["body_speed"].Content as double? ?? UsualBodySpeed;
            return SpeedMargin * Math.Min(limit, Math.Max(Sprint, OverType * fastest));
        }

        void FindSignals()
        {
            signalsRevision = MapRevision;
            signals.Clear();
            foreach (var chunk in chunks.Values)
            {
                foreach (var mark in Array.FindAll(chunk.Marks, each => each.Kind == MarkKind.Light))
                {
                    var place = new Point(chunk.Corner.X + mark.X, mark.Y, chunk.Corner.Z + mark.Z);
                    signals.Add(new TrafficLight { Mark = mark, Place = place });
                }
            }
        }
    }
}
