// A client's two clocks: its own time, and a smooth estimate of the server's tick.
using System;
using System.Diagnostics;

namespace Lanelife
{
    /// <summary>The clock of every <c>now</c>.</summary>
    public static class Monotonic
    {
        static readonly Stopwatch Watch = Stopwatch.StartNew();

        /// <summary>In seconds.</summary>
        public static double Now => (double)Watch.ElapsedTicks / Stopwatch.Frequency;
    }

    /// <summary>
    /// Estimates the server's tick from snapshots that arrive unevenly. It changes its speed and does not step.
    /// </summary>
    sealed class TickClock
    {
        const double SlewSeconds = 1.5; // it runs fast or slow enough to remove its error in this long
        const double SnapSeconds = 0.3; // a larger error is removed at once
        const double CoastSeconds = 0.6; // with no snapshot for this long, the world stands still
        double tick, time, ticksPerSecond, slew;

        public double Tick(double now) => tick + Math.Min(now - time, CoastSeconds) * (ticksPerSecond + slew);

        public void Observe(long observed, double rate, double now)
        {
            var error = observed - Tick(now);
            var isSteady = rate == ticksPerSecond && Math.Abs(error) < SnapSeconds * rate;
            tick = isSteady ? observed - error : observed;
            slew = isSteady ? error / SlewSeconds : 0;
            time = now;
            ticksPerSecond = rate;
        }
    }
}
