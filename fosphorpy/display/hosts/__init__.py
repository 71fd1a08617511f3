"""What gives the widget a GL context, a size and events."""
