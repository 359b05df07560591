"""Real processes under kills, freezes and outages, judged by what people receive."""
