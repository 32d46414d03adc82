# The stand-in PBS, held to what real installations answered.

load ../e2e/helpers
load helpers

# replays FOLDER/NAME COUNT: that many commands of the transcript get the recorded answer.
replays() {
	run -0 "$CLUSTER_TESTS/pbs/replay" "$CLUSTER_TESTS/samples/$1.txt"
	[[ $output == "$2" ]]
}

@test "stand-in Torque refuses what Torque refused" {
	use_pbs torque
	replays torque/errors 23
}

@test "stand-in Torque reads directives as Torque did" {
	use_pbs torque
	replays torque/directives 37
}

@test "stand-in Torque reports states and exit statuses as Torque did" {
	use_pbs torque
	replays torque/states 15
}

@test "stand-in Torque grants GPUs as Torque did" {
	use_pbs torque
	replays torque/env 12
}

@test "stand-in PBS Pro refuses what OpenPBS refused" {
	use_pbs pbspro
	replays openpbs/errors 36
}

@test "stand-in PBS Pro reads directives as OpenPBS did" {
	use_pbs pbspro
	replays openpbs/directives 35
}

@test "stand-in PBS Pro reports states and exit statuses as OpenPBS did" {
	use_pbs pbspro
	replays openpbs/states 19
}

@test "stand-in PBS Pro forgets jobs as a new OpenPBS did" {
	use_pbs pbspro forgetful no-ngpus
	replays openpbs/defaults 8
}
