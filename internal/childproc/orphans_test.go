package childproc

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestKilledContainerLeavesNoOrphans(t *testing.T) {
	const container = "a container of this test"
	if os.Getenv("CONTAINER_ID") == container {
		if err := LeaveNoOrphans(); err != nil {
			t.Fatal(err)
		}
		driver := exec.Command("/bin/sh", "-c", "sleep 600 & echo started; wait")
		driver.Stdout = os.Stdout
		t.Fatal(driver.Run())
	}

	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = output.Close() }()
	master := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	master.Env, master.Stdout = append(os.Environ(), "CONTAINER_ID="+container), input
	master.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := master.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = syscall.Kill(-master.Process.Pid, syscall.SIGKILL)
		_ = master.Wait()
	}()
	_ = input.Close()
	_ = output.SetReadDeadline(time.Now().Add(time.Minute))
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "started\n" {
		t.Fatalf("the driver said %q, %v", line, err)
	}
	_ = master.Process.Kill()
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("a process still holds the output: %v", err)
	}
}
