"""All that knows of earlier releases. It serves what they stored: settings, experiments and scores."""
