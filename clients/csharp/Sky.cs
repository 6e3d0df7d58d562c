// The clock and the weather that all of a world's clients share.
namespace Lanelife
{
    /// <summary>The clock and the weather. Until a server says otherwise, it is a clear noon.</summary>
    public sealed class Sky
    {
        const double HoursPerDay = 24;

        /// <summary>The hour at tick 0.</summary>
        public readonly double StartHour = 12;
        /// <summary>How long a day takes, if the clock runs.</summary>
        public readonly double? DaySeconds;
        /// <summary>From 0 to 1.</summary>
        public readonly double Rain, Fog;

        internal Sky() { }

        internal Sky(Value data)
        {
            StartHour = data["start_hour"].Number;
            DaySeconds = data["day_seconds"].IsNull ? (double?)null : data["day_seconds"].Number;
            Rain = data["rain"].Number;
            Fog = data["fog"].Number;
        }

        /// <summary>The time of day, this long after the world began.</summary>
        public double HourAt(double seconds) => (StartHour + (seconds / DaySeconds ?? 0) * HoursPerDay) % HoursPerDay;
    }
}
