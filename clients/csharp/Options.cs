// How a client joins, and what it asks to be sent.
using System;

namespace Lanelife
{
    /// <summary>What a client wants to be sent. The server lowers what is past its limits.</summary>
    public sealed class View
    {
        /// <summary>Times each class's far radius; 0 for no agents.</summary>
        public double Range = 1;
        /// <summary>In metres; 0 for no map.</summary>
        public double MapReach = 800;
        /// <summary>The names of classes.</summary>
        public string[] Hide = Array.Empty<string>();

        internal Payload Fields() =>
            new Payload { ["range"] = Range, ["map_reach"] = MapReach, ["hide"] = Hide.Clone() };
    }

    /// <summary>How a client joins.</summary>
    public sealed class ClientOptions
    {
        /// <summary>The player's name.</summary>
        public string Name = "";
        /// <summary>Watch, with no ring of traffic and no body.</summary>
        public bool Spectate;
        /// <summary>Where to start, if not at the world's start.</summary>
        public Point? Start;
        /// <summary>Which way to face there.</summary>
        public double Heading;
        /// <summary>What to be sent.</summary>
        public View View = new View();
        /// <summary>
        /// Keep one from <see cref="WebLink.RandomSecret"/> and give it each time, and a game knows the player again.
        /// </summary>
        public string Secret;
        /// <summary>
        /// One that <see cref="Client.Session"/> had before, to resume it within the server's grace period.
        /// </summary>
        public string Session;
    }
}
