// Hello is a Lambda function that greets whoever its event names.
package main

import (
	"cmp"
	"log"
)

type event struct {
	Name string `json:"name"`
}

type reply struct {
	Message string `json:"message"`
}

func greet(e event) reply {
	name := cmp.Or(e.Name, "world")
	log.Printf("greeting %s", name)
	return reply{Message: "Hello, " + name + "!"}
}

func main() {
	for {
		if err := serveNext(greet); err != nil {
			log.Fatal(err)
		}
	}
}
