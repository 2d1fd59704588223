"""Other people's benchmarks, flown at their true size and judged by their own rules."""
