package launcher

import (
	"context"
	"fmt"
	"net/url"
)

// DriverLogURL returns the page on its node that lists the logs of the latest driver.
func (a *Application) DriverLogURL(ctx context.Context) (string, error) {
	yarnSite, err := a.hadoop.YARN()
	if err != nil {
		return "", err
	}
	finder, err := a.logFinder()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, a.connectTimeout)
	defer cancel()
	at, err := finder.locate(ctx, 0, 0)
	if err != nil {
		return "", err
	}
	if finder.refresh(ctx); at.webAddress == "" || finder.report.User == "" {
		return "", fmt.Errorf("the ResourceManager does not say where %v runs", at.container)
	}
	return fmt.Sprintf("%s%s/node/containerlogs/%v/%s", yarnSite.WebScheme, at.webAddress, at.container, url.PathEscape(finder.report.User)), nil
}
