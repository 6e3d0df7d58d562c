using System;
using System.Collections.Generic;
using System.Linq;

namespace Lanelife
{
    /// <summary>A JSON value from the server. A key or an index that it lacks gives a null value.</summary>
    public struct Value
    {
        /// <summary>Null, a bool, a double, a string, a list of values or a dictionary of them.</summary>
        public readonly object Content;

        internal Value(object content) { Content = content; }

        /// <summary>Whether it is null, or was not there.</summary>
        public bool IsNull => Content == null;
        /// <summary>Whether it is true.</summary>
        public bool Bool => true.Equals(Content);
        /// <summary>The number, or 0 for null.</summary>
        public double Number => IsNull ? 0 : As<double>("a number");
        /// <summary>The whole number, such as an agent's id, or 0 for null.</summary>
        public long Long => (long)Number;
        /// <summary>The whole number, or 0 for null.</summary>
        public int Int => (int)Number;
        /// <summary>The text, or null.</summary>
        public string Text => IsNull ? null : As<string>("text");
        /// <summary>The place that [x, y, z] names. For [x, z], y is 0.</summary>
        public Point Point => Items.Count == 2
            ? new Point(this[0].Number, 0, this[1].Number)
            : new Point(this[0].Number, this[1].Number, this[2].Number);
        /// <summary>A list's items, or none.</summary>
        public IReadOnlyList<Value> Items => Content as IReadOnlyList<Value> ?? Array.Empty<Value>();
        /// <summary>A map's keys, or none.</summary>
        public IEnumerable<string> Keys => (Content as Dictionary<string, Value>)?.Keys ?? Enumerable.Empty<string>();

        /// <summary>An item of a list.</summary>
        public Value this[int index] => index >= 0 && index < Items.Count ? Items[index] : default(Value);

        /// <summary>A value of a map.</summary>
        public Value this[string key]
        {
            get
            {
                var found = default(Value);
                (Content as Dictionary<string, Value>)?.TryGetValue(key, out found);
                return found;
            }
        }

        /// <summary>Reads JSON, or throws a <see cref="ProtocolException"/>.</summary>
        public static Value Parse(string json) => new JsonParser(json).ReadAll();

        /// <summary>A value's JSON: it may hold dictionaries, lists, text, numbers, points and other values.</summary>
        public static string ToJson(object value) => JsonPrinter.Print(value, "value");

        /// <summary>Its JSON.</summary>
        public override string ToString() => ToJson(this);

        T As<T>(string wanted)
        {
            if (Content is T) return (T)Content;
            throw new InvalidCastException($"expected {wanted}, and the value is {this}");
        }
    }

    /// <summary>What a command or a query is sent with: <c>new Payload { ["type"] = "base.sedan" }</c>.</summary>
    public sealed class Payload : Dictionary<string, object> { }
}
