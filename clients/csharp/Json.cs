// .NET Standard 2.0 has no JSON that works without reflection, which Unity's IL2CPP strips.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Lanelife
{
    /// <summary>Reads one JSON text.</summary>
    sealed class JsonParser
    {
        const int MostDepth = 512;
        const string Escapes = "\"\\/bfnrt", Escaped = "\"\\/\b\f\n\r\t";
        readonly string text;
        int at;

        public JsonParser(string text) { this.text = text; }

        public Value ReadAll()
        {
            var value = Read(0);
            SkipSpace();
            if (at < text.Length) throw Fault();
            return value;
        }

        Value Read(int depth)
        {
            if (depth > MostDepth) throw Fault();
            if (Take("{")) return new Value(ReadMap(depth));
            if (Take("[")) return new Value(ReadList(depth));
            if (Take("\"")) return new Value(ReadText());
            if (Take("true")) return new Value(true);
            if (Take("false")) return new Value(false);
            return Take("null") ? default(Value) : new Value(ReadNumber());
        }

        Dictionary<string, Value> ReadMap(int depth)
        {
            var map = new Dictionary<string, Value>();
            for (var isFirst = true; !Take("}"); isFirst = false)
            {
                if (!isFirst) Expect(",");
                Expect("\"");
                var key = ReadText();
                Expect(":");
                map[key] = Read(depth + 1);
            }
            return map;
        }

        List<Value> ReadList(int depth)
        {
            var list = new List<Value>();
            while (!Take("]"))
            {
                if (list.Count > 0) Expect(",");
                list.Add(Read(depth + 1));
            }
            return list;
        }

        string ReadText()
        {
            var read = new StringBuilder();
            while (true)
            {
                var start = at;
                while (at < text.Length && text[at] != '"' && text[at] != '\\') at++;
                read.Append(text, start, at - start);
                if (Next() == '"') return read.ToString();
                read.Append(ReadEscape());
            }
        }

        char ReadEscape()
        {
            var letter = Next();
            if (Escapes.IndexOf(letter) >= 0) return Escaped[Escapes.IndexOf(letter)];
            var digits = new string(new[] { Next(), Next(), Next(), Next() });
            ushort code;
            if (letter == 'u' && ushort.TryParse(digits, NumberStyles.AllowHexSpecifier, null, out code))
            {
                return (char)code;
            }
            throw Fault();
        }

        double ReadNumber()
        {
            var start = at;
            while (at < text.Length && "+-.0123456789eE".IndexOf(text[at]) >= 0) at++;
            double number;
            var digits = text.Substring(start, at - start);
            if (double.TryParse(digits, NumberStyles.Float, CultureInfo.InvariantCulture, out number)) return number;
            throw Fault();
        }

        bool Take(string word)
        {
            SkipSpace();
            if (string.CompareOrdinal(text, at, word, 0, word.Length) != 0) return false;
            at += word.Length;
            return true;
        }

        void Expect(string word)
        {
            if (!Take(word)) throw Fault();
        }

        char Next()
        {
            if (at == text.Length) throw Fault();
            return text[at++];
        }

        void SkipSpace()
        {
            while (at < text.Length && char.IsWhiteSpace(text[at])) at++;
        }

        Exception Fault() => new ProtocolException($"the message is not valid JSON at character {at}");
    }

    /// <summary>Writes JSON, the same in every culture.</summary>
    static class JsonPrinter
    {
        const int MostDepth = 64;
        static readonly CultureInfo Invariant = CultureInfo.InvariantCulture;

        /// <summary>Throws an ArgumentException, which names the place, for what JSON cannot carry.</summary>
        public static string Print(object value, string path)
        {
            var json = new StringBuilder();
            Write(json, value, path, 0);
            return json.ToString();
        }

        static void Write(StringBuilder json, object value, string path, int depth)
        {
            if (depth > MostDepth) throw new ArgumentException($"the value is nested more than {MostDepth} deep");
            if (value is Value) value = ((Value)value).Content;
            if (value is Point) value = new[] { ((Point)value).X, ((Point)value).Y, ((Point)value).Z };
            if (value == null) json.Append("null");
            else if (value is bool) json.Append((bool)value ? "true" : "false");
            else if (value is string || value is char || value is ulong) WriteText(json, value.ToString());
            else if (value is float || value is double) WriteNumber(json, Convert.ToDouble(value), path);
            else if (value is decimal || value.GetType().IsPrimitive) json.AppendFormat(Invariant, "{0}", value);
            else if (value is IDictionary) WriteMap(json, (IDictionary)value, path, depth);
            else if (value is IEnumerable) WriteList(json, (IEnumerable)value, path, depth);
            else throw new ArgumentException($"expected a dictionary, a list, text, a number or a Point @ {path}");
        }

        static void WriteMap(StringBuilder json, IDictionary map, string path, int depth)
        {
            json.Append('{');
            var count = 0;
            foreach (DictionaryEntry entry in map)
            {
                if (count++ > 0) json.Append(',');
                WriteText(json, Convert.ToString(entry.Key, Invariant));
                Write(json.Append(':'), entry.Value, $"{path}.{entry.Key}", depth + 1);
            }
            json.Append('}');
        }

        static void WriteList(StringBuilder json, IEnumerable list, string path, int depth)
        {
            json.Append('[');
            var count = 0;
            foreach (var item in list)
            {
                if (count > 0) json.Append(',');
                Write(json, item, $"{path}[{count++}]", depth + 1);
            }
            json.Append(']');
        }

        static void WriteNumber(StringBuilder json, double number, string path)
        {
            if (!Point.IsFinite(number)) throw new ArgumentException($"expected a finite number @ {path}");
            // An id that was read as a double has to go back with no exponent.
            var isWhole = number == Math.Floor(number) && Math.Abs(number) < long.MaxValue;
            json.Append(isWhole ? ((long)number).ToString(Invariant) : number.ToString("R", Invariant));
        }

        static void WriteText(StringBuilder json, string text)
        {
            json.Append('"');
            foreach (var character in text)
            {
                if (character < ' ' || character == '"' || character == '\\')
                {
                    json.Append("\\u").Append(((int)character).ToString("x4"));
                }
                else
                {
                    json.Append(character);
                }
            }
            json.Append('"');
        }
    }
}
