// What a server says of itself and its agents, and the library's exceptions.
using System;
using System.Collections.Generic;
using System.Linq;

namespace Lanelife
{
    /// <summary>A place in metres: +X east, +Y up, +Z south.</summary>
    public struct Point
    {
        /// <summary>A coordinate.</summary>
        public readonly double X, Y, Z;

        /// <summary>Makes a point.</summary>
        public Point(double x, double y, double z) { X = x; Y = y; Z = z; }

        /// <summary>Its JSON.</summary>
        public override string ToString() => FormattableString.Invariant($"[{X}, {Y}, {Z}]");

        internal static bool IsFinite(double number) => !double.IsNaN(number) && !double.IsInfinity(number);
    }

    /// <summary>The server's answer to a hello.</summary>
    public sealed class Welcome
    {
        /// <summary>All of the message.</summary>
        public readonly Value Fields;

        internal Welcome(Value fields) { Fields = fields; }

        /// <summary>The world's name.</summary>
        public string Name => Fields["name"].Text;
        /// <summary>"spectator", "player" or "admin".</summary>
        public string Role => Fields["role"].Text;
        /// <summary>This client's player, or null for a spectator.</summary>
        public int? Player => Fields["player"].IsNull ? (int?)null : Fields["player"].Int;
        /// <summary>Whether the session had its player already.</summary>
        public bool Resumed => Fields["resumed"].Bool;
        /// <summary>Ticks in a simulated second.</summary>
        public int TickRate => Fields["tick_rate"].Int;
        /// <summary>Where players start.</summary>
        public Point Start => Fields["start"].Point;
        /// <summary>Which way they face there.</summary>
        public double Heading => Fields["heading"].Number;
        /// <summary>The map's credit, which a game must show, or null.</summary>
        public string Attribution => Fields["attribution"].Text;
    }

    /// <summary>A class of agents, such as cars.</summary>
    public sealed class AgentClass
    {
        /// <summary>Such as "car".</summary>
        public readonly string Name;
        /// <summary>"drive", "rail", "walk" or "fly".</summary>
        public readonly string Motion;
        /// <summary>A radius of its ring.</summary>
        public readonly double Near, Far, Keep;

        internal AgentClass(Value fields)
        {
            Name = fields["name"].Text;
            Motion = fields["motion"].Text;
            Near = fields["near"].Number;
            Far = fields["far"].Number;
            Keep = fields["keep"].Number;
        }
    }

    /// <summary>A type of agent, such as a sedan.</summary>
    public sealed class AgentType
    {
        /// <summary>Such as "base.sedan".</summary>
        public readonly string Name;
        /// <summary>Such as "car" or "bus".</summary>
        public readonly string Role;
        /// <summary>An index into the catalog's classes.</summary>
        public readonly int AgentClass;
        /// <summary>A size in metres.</summary>
        public readonly double Length, Width, Height;
        /// <summary>What its mod says of it.</summary>
        public readonly Value Components;

        internal AgentType(Value fields)
        {
            Name = fields["name"].Text;
            Role = fields["role"].Text;
            AgentClass = fields["agent_class"].Int;
            Length = fields["length"].Number;
            Width = fields["width"].Number;
            Height = fields["height"].Number;
            Components = fields["components"];
        }
    }

    /// <summary>What agents refer to by index.</summary>
    public sealed class Catalog
    {
        /// <summary>By <see cref="Agent.AgentClass"/>.</summary>
        public readonly IReadOnlyList<AgentClass> Classes;
        /// <summary>By <see cref="Agent.Type"/>.</summary>
        public readonly IReadOnlyList<AgentType> Types;

        internal Catalog(Value fields)
        {
            Classes = fields["classes"].Items.Select(each => new AgentClass(each)).ToArray();
            Types = fields["types"].Items.Select(each => new AgentType(each)).ToArray();
        }
    }

    /// <summary>Something that the server tells a client unasked.</summary>
    public sealed class GameEvent
    {
        /// <summary>Such as "chat", "contact" or "taxi.fare".</summary>
        public readonly string Name;
        /// <summary>When it happened.</summary>
        public readonly long Tick;
        /// <summary>A map.</summary>
        public readonly Value Data;

        internal GameEvent(string name, long tick, Value data) { Name = name; Tick = tick; Data = data; }
    }

    /// <summary>The server refused a command, a query or a download. The message is its reason.</summary>
    public sealed class RefusedException : Exception
    {
        internal RefusedException(string reason) : base(reason) { }
    }

    /// <summary>Bytes that are not a message of the protocol.</summary>
    public sealed class ProtocolException : Exception
    {
        internal ProtocolException(string reason) : base(reason) { }
    }
}
