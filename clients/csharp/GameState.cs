// A client's copy of what a game shows it, which it gathers from events.
using System;
using System.Collections.Generic;

namespace Lanelife
{
    /// <summary>
    /// The items, keys and rules that are in force, and the latest chat. Draw all their text as plain text.
    /// </summary>
    public sealed class GameState
    {
        const int ChatLines = 100;

        /// <summary>The items by key, each with some of "text", "at", "agent", "route" and "color".</summary>
        public readonly SortedDictionary<string, Value> Shown =
            new SortedDictionary<string, Value>(StringComparer.Ordinal);
        /// <summary>Where the agents with markers were, a moment ago.</summary>
        public readonly Dictionary<long, Point> Marked = new Dictionary<long, Point>();
        /// <summary>The last lines, each with "player", "name" and "text".</summary>
        public readonly List<Value> Chat = new List<Value>();
        /// <summary>The mods' keys, each with "key", "label", "command" and "role".</summary>
        public IReadOnlyList<Value> Keys { get; private set; } = Array.Empty<Value>();
        /// <summary>The metres within which players see each other, if there is a limit.</summary>
        public double? Sight { get; private set; }
        /// <summary>Whether players may teleport.</summary>
        public bool Teleports { get; private set; } = true;

        /// <summary>Forgets all that a server sends afresh after a welcome.</summary>
        internal void Reset()
        {
            Shown.Clear();
            Marked.Clear();
            Keys = Array.Empty<Value>();
            Sight = null;
            Teleports = true;
        }

        internal void Follow(string name, Value data)
        {
            switch (name)
            {
                case "show":
                    var item = new Dictionary<string, Value>((Dictionary<string, Value>)data.Content);
                    item.Remove("key");
                    Shown[data["key"].Text] = new Value(item);
                    break;
                case "hide":
                    Shown.Remove(data["key"].Text);
                    break;
                case "marked":
                    Marked.Clear();
                    foreach (var row in data["agents"].Items)
                    {
                        Marked[row[0].Long] = new Point(row[1].Number, row[2].Number, row[3].Number);
                    }
                    break;
                case "keys":
                    Keys = data["keys"].Items;
                    break;
                case "rules":
                    Sight = data["sight"].IsNull ? (double?)null : data["sight"].Number;
                    Teleports = data["teleports"].Bool;
                    break;
                case "chat":
                    Chat.Add(data);
                    if (Chat.Count > ChatLines) Chat.RemoveAt(0);
                    break;
            }
        }
    }
}
