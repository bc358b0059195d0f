"""Side-by-side timings against the fastest peers. Run ``make bench`` on an idle machine."""
