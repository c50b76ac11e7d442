"""Virtual time: tasks, the scheduler, the trace and faults. Knows no hardware."""
