"""From a survey's own files to a catalogue in the standard columns."""
