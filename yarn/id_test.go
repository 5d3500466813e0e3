package yarn

import "testing"

func TestContainerIDText(t *testing.T) {
	attempt := AttemptID{Application: ApplicationID{ClusterTimestamp: 1700000000000, Number: 12345}, Number: 2}
	for text, number := range map[string]int64{
		"container_1700000000000_12345_02_000007":       7,
		"container_e03_1700000000000_12345_02_000007":   3<<40 | 7,
		"container_e117_1700000000000_12345_02_1234567": 117<<40 | 1234567,
	} {
		want := ContainerID{Attempt: attempt, Number: number}
		if got, err := ParseContainerID(text); err != nil || got != want {
			t.Errorf("ParseContainerID(%q) = %#v, %v; want %#v", text, got, err, want)
		}
		if got := want.String(); got != text {
			t.Errorf("String() = %q, want %q", got, text)
		}
	}
}

func TestMalformedIDsAreRefused(t *testing.T) {
	for _, text := range []string{"", "application_1", "application_1_-1", "application_1_99999999999", "application_1_1\n"} {
		if id, err := ParseApplicationID(text); err == nil {
			t.Errorf("ParseApplicationID(%q) = %v, want an error", text, id)
		}
	}
	for _, text := range []string{"", "container_1_1_1", "container_1_1_1_1099511627776", "container_e9999999_1_1_1_1"} {
		if id, err := ParseContainerID(text); err == nil {
			t.Errorf("ParseContainerID(%q) = %v, want an error", text, id)
		}
	}
}
