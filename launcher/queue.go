package launcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

// checkQueue refuses a queue that YARN would refuse, before anything is uploaded.
// With no name the cluster's placement rules choose, and there is nothing to check.
func checkQueue(ctx context.Context, rm *rmclient.Client, queue string) error {
	if queue == "" || queue == "default" {
		return nil
	}
	queues, err := rm.Queues(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(queues, func(path string) bool { return strings.HasSuffix("."+path, "."+queue) }) {
		return nil
	}
	return explainProbe(probeQueue(ctx, rm, queue), queue, queues)
}

// explainProbe words the outcome of a probe. A queue that is made on demand can be refused for other reasons, such as an ACL.
func explainProbe(err error, queue string, queues []string) error {
	rejected, ok := errors.AsType[*rmclient.RejectedError](err)
	if !ok {
		return err
	}
	if strings.Contains(rejected.Reason, "unknown queue") {
		return fmt.Errorf("there is no queue %q; give --queue one of %s", queue, abridge(queues, 20))
	}
	return fmt.Errorf("check the queue %q, which is none of %s: %w", queue, abridge(queues, 20), err)
}

// probeQueue asks the only way there is whether the cluster creates the queue
// on demand: with an application that has no container and is withdrawn at once.
func probeQueue(ctx context.Context, rm *rmclient.Client, queue string) error {
	id, _, err := rm.NewApplication(ctx)
	if err != nil {
		return err
	}
	probe := yarn.Submission{ID: id, Name: "Bobbin queue check", Type: "BOBBIN-CHECK", Queue: queue, Unmanaged: true}
	if _, err := rm.Submit(ctx, probe); err != nil {
		return err
	}
	return rm.Kill(ctx, id, "the queue exists")
}

func abridge(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
