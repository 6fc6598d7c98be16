"""Which items a sitting is given: adaptive forms, exposure control and DOMC schedules."""
