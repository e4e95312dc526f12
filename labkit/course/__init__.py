"""Running a course: student workspaces, deliverables, validation and grading."""
