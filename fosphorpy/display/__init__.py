"""Pictures of a pipeline: the viewer, the widget, and what draws and hosts them."""
