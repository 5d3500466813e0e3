package main

import (
	"context"
	"errors"

	"github.com/bobbin/bobbin/internal/spark"
)

func submitToMock(context.Context, spark.CommandLine) error {
	return errors.New("this build has no mock cluster")
}
