package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
)

// serveNext answers one invocation over Lambda's Runtime API. It spares the
// example a download; a real function uses github.com/aws/aws-lambda-go.
func serveNext(handle func(event) reply) error {
	api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
	next, err := http.Get(api + "next")
	if err != nil {
		return err
	}
	defer next.Body.Close()
	invocation := api + next.Header.Get("Lambda-Runtime-Aws-Request-Id")

	var e event
	if err := json.NewDecoder(next.Body).Decode(&e); err != nil {
		return post(invocation+"/error", map[string]string{"errorType": "BadEvent", "errorMessage": err.Error()})
	}
	return post(invocation+"/response", handle(e))
}

func post(url string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	return response.Body.Close()
}
