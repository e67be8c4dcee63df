"""Find the faulty line in a learner's own network. Start reading at `locate`."""
