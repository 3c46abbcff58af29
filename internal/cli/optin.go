package cli

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// optInKey is SAM's name for its list of development stacks. Sharing the list
// means that nobody answers twice.
const optInKey = "accelerateOptInStacks"

// confirmDevelopment asks, once for each template and stack, whether the
// stack is for development.
func (r *run) confirmDevelopment(ctx context.Context, s *settings) error {
	if !r.interactive || s.yes || r.settings.sandbox {
		return nil
	}
	template, err := filepath.Abs(s.Template)
	if err != nil {
		return err
	}
	sum := md5.Sum([]byte(template + s.StackName))
	id := hex.EncodeToString(sum[:])
	list, listErr := readOptIns()
	if slices.Contains(list.stacks, id) {
		return nil
	}
	const risk = "Sync changes code behind CloudFormation's back, which suits development only."
	question := fmt.Sprintf("%s\nIs %s a development stack?", risk, s.StackName)
	if err := r.agree(ctx, id, question, true); err != nil {
		return err
	}
	if listErr == nil {
		listErr = list.add(id)
	}
	if listErr != nil {
		r.events.Warnf("the answer is not remembered: %v", listErr)
	}
	return nil
}

// optIns is SAM's metadata file.
type optIns struct {
	path   string
	fields map[string]json.RawMessage
	stacks []string
}

func readOptIns() (optIns, error) {
	home, err := os.UserHomeDir()
	dir := filepath.Join(home, ".aws-sam")
	if runtime.GOOS == "windows" {
		home, err = os.UserConfigDir()
		dir = filepath.Join(home, "AWS SAM")
	}
	list := optIns{path: filepath.Join(dir, "metadata.json")}
	if err != nil {
		return list, err
	}
	data, err := os.ReadFile(list.path)
	if errors.Is(err, fs.ErrNotExist) {
		return list, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &list.fields)
	}
	if stacks, ok := list.fields[optInKey]; ok {
		err = json.Unmarshal(stacks, &list.stacks)
	}
	return list, about(list.path, err)
}

func (o optIns) add(id string) error {
	if o.fields == nil {
		o.fields = map[string]json.RawMessage{}
	}
	stacks, err := json.Marshal(append(o.stacks, id))
	if err != nil {
		return err
	}
	o.fields[optInKey] = stacks
	return writeJSON(o.path, o.fields)
}
