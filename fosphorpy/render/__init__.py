"""Every GL object."""
