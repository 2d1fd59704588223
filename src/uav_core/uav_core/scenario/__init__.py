"""Reading what users write: scenarios, settings files, timetables and no-fly zones."""
