package controlpb

// The keys of Summary.Milestones, in order.
const (
	MilestoneAMStarted         = "am_started"
	MilestoneDriverResumed     = "driver_resumed"
	MilestoneExecutorsLaunched = "executors_launched"
	MilestoneExecutorsJoined   = "executors_joined"
	MilestoneDriverEnded       = "driver_ended"
)
