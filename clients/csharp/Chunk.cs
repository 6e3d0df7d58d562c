// Reads the map, which comes a square chunk at a time.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;

namespace Lanelife
{
    public enum StripKind { Road, Rail, Path, Water }
    /// <summary>What is painted along one side of a strip.</summary>
    public enum LineKind { None, Dashed, Centre, Kerb }
    public enum MarkKind { Light, Stop, Yield, Crossing, LevelCrossing }
    public enum ShapeKind { Building, Water, Green, Square, Parking }

    /// <summary>The shape of a building's roof.</summary>
    public enum Roof { Any, Flat, Gabled, Hipped, Mansard, Pyramidal, Dome }
    public enum StationKind { Rail, Bus, Ferry }
    public enum LightColor { Green, Amber, Red }

    /// <summary>One lane's centre line and width. Its first point's x is <c>Points[3 * First]</c>.</summary>
    public sealed class Strip
    {
        public ulong Key, Junction;
        public int First, Count;
        public float Width, Speed;
        public StripKind Kind;
        public LineKind LeftLine, RightLine;
        public bool Bridge, Tunnel;
    }

    /// <summary>A signal, a sign or a crossing, on a lane's centre line. Its heading is that of the traffic.</summary>
    public sealed class Mark
    {
        public ulong Lane;
        public float X, Y, Z, Heading, Width;
        public int Cycle, Offset, Green, Amber;
        public MarkKind Kind;

        /// <summary>What a mark of the kind Light shows.</summary>
        public LightColor LightAt(double tick)
        {
            var cycle = Math.Max(Cycle, 1);
            var phase = (((long)tick + Offset) % cycle + cycle) % cycle;
            return phase < Green ? LightColor.Green : phase < Green + Amber ? LightColor.Amber : LightColor.Red;
        }
    }

    /// <summary>A light of the map, with its place in the world and what it shows.</summary>
    public sealed class TrafficLight
    {
        public Mark Mark;
        public Point Place;
        public LightColor Light;
    }

    /// <summary>What the map says of the building with the same <c>First</c>. A colour of -1 is any.</summary>
    public sealed class Look
    {
        public int First, Color, RoofColor;
        public float RoofHeight;
        public Roof Roof;
    }

    /// <summary>A place to write one of a chunk's <c>StreetNames</c>. A main road has the rank 0.</summary>
    public sealed class Street
    {
        public float X, Z, Heading;
        public int Name, Rank;
    }

    /// <summary>A building or an area. Its first corner's x is <c>Outlines[2 * First]</c>.</summary>
    public sealed class Shape
    {
        public int First, Count;
        public float Base, Height;
        public ShapeKind Kind;
    }

    public sealed class Runway
    {
        public float X, Y, Z, Heading, Length;
    }

    public sealed class Station
    {
        public float X, Z;
        public StationKind Kind;
    }

    /// <summary>
    /// One square of the map. Every x and z in it is relative to its corner, and may lie outside the square.
    /// </summary>
    public sealed class Chunk
    {
        public const double Size = 256;
        /// <summary>"COLUMN_ROW": its key in <see cref="Replica.Chunks"/>, and in the path of its model.</summary>
        public readonly string Name;
        /// <summary>Its least x and z.</summary>
        public readonly Point Corner;
        public readonly Strip[] Strips;
        public readonly Mark[] Marks;
        public readonly Shape[] Shapes;
        public readonly Runway[] Runways;
        public readonly Station[] Stations;
        public readonly Look[] Looks;
        public readonly Street[] Streets;
        public readonly string[] StreetNames;
        public readonly float[] Points, Outlines;
        /// <summary>Where walkers go into its buildings: x and z of each door.</summary>
        public readonly float[] Doors;
        /// <summary>Heights on a grid, row by row. Empty on a flat map.</summary>
        public readonly float[] Ground;
        public readonly int GroundColumns;
        public readonly Point GroundCorner;
        public readonly double GroundSpacing;

        // Records of a kind that a later server has added are left out.
        internal Chunk(Value fields)
        {
            Name = NameOf(fields["key"]);
            Corner = new Point(fields["key"][0].Number * Size, 0, fields["key"][1].Number * Size);
            Strips = Table(fields["strips"], ReadStrip).Where(each => each.Kind <= StripKind.Water).ToArray();
            Marks = Table(fields["marks"], ReadMark).Where(each => each.Kind <= MarkKind.LevelCrossing).ToArray();
            Shapes = Table(fields["shapes"], ReadShape).Where(each => each.Kind <= ShapeKind.Parking).ToArray();
            Stations = Table(fields["stations"], ReadStation).Where(each => each.Kind <= StationKind.Ferry).ToArray();
            Runways = Table(fields["runways"], ReadRunway).ToArray();
            Looks = Table(fields["looks"], ReadLook).ToArray();
            Streets = Table(fields["streets"], ReadStreet).ToArray();
            StreetNames = fields["street_names"].Items.Select(each => each.Text).ToArray();
            Points = Floats(fields["points"]);
            Outlines = Floats(fields["outlines"]);
            Doors = Floats(fields["doors"]);
            Ground = Floats(fields["ground"]);
            GroundColumns = fields["ground_columns"].Int;
            GroundCorner = fields["ground_corner"].Point;
            GroundSpacing = fields["ground_spacing"].Number;
        }

        internal static string NameOf(Value key) => $"{key[0]}_{key[1]}";

        static IEnumerable<T> Table<T>(Value base64, Func<BinaryReader, T> read)
        {
            var data = new BinaryReader(new MemoryStream(Convert.FromBase64String(base64.Text ?? "")));
            while (data.BaseStream.Position < data.BaseStream.Length) yield return read(data);
        }

        static float[] Floats(Value base64) => Table(base64, data => data.ReadSingle()).ToArray();

        static LineKind KnownLine(byte line) => (LineKind)line <= LineKind.Kerb ? (LineKind)line : LineKind.None;

        static Strip ReadStrip(BinaryReader data) => new Strip
        {
            Key = data.ReadUInt64(), Junction = data.ReadUInt64(), First = data.ReadInt32(), Count = data.ReadInt32(),
            Width = data.ReadSingle(), Speed = data.ReadSingle(), Kind = (StripKind)data.ReadByte(),
            LeftLine = KnownLine(data.ReadByte()), RightLine = KnownLine(data.ReadByte()),
            Bridge = data.ReadBoolean(), Tunnel = data.ReadBoolean(),
        };

        static Mark ReadMark(BinaryReader data) => new Mark
        {
            Lane = data.ReadUInt64(), X = data.ReadSingle(), Y = data.ReadSingle(), Z = data.ReadSingle(),
            Heading = data.ReadSingle(), Width = data.ReadSingle(), Cycle = data.ReadInt32(), Offset = data.ReadInt32(),
            Green = data.ReadInt32(), Amber = data.ReadInt32(), Kind = (MarkKind)data.ReadByte(),
        };

        static Shape ReadShape(BinaryReader data) => new Shape
        {
            First = data.ReadInt32(), Count = data.ReadInt32(), Base = data.ReadSingle(), Height = data.ReadSingle(),
            Kind = (ShapeKind)data.ReadByte(),
        };

        static Look ReadLook(BinaryReader data) => new Look
        {
            First = data.ReadInt32(), Color = data.ReadInt32(), RoofColor = data.ReadInt32(),
            RoofHeight = data.ReadSingle(), Roof = (Roof)data.ReadByte(),
        };

        static Street ReadStreet(BinaryReader data) => new Street
        {
            X = data.ReadSingle(), Z = data.ReadSingle(), Heading = data.ReadSingle(),
            Name = data.ReadInt32(), Rank = data.ReadByte(),
        };

        static Runway ReadRunway(BinaryReader data) => new Runway
        {
            X = data.ReadSingle(), Y = data.ReadSingle(), Z = data.ReadSingle(),
            Heading = data.ReadSingle(), Length = data.ReadSingle(),
        };

        static Station ReadStation(BinaryReader data) => new Station
        {
            X = data.ReadSingle(), Z = data.ReadSingle(), Kind = (StationKind)data.ReadByte(),
        };
    }
}
