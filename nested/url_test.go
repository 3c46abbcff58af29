package nested_test

import (
	"testing"

	"skiff/nested"
)

func TestParseURL(t *testing.T) {
	for url, want := range map[string]nested.Object{
		"s3://b/a%20b/t.yaml":                                   {Bucket: "b", Key: "a%20b/t.yaml"},
		"https://s3.amazonaws.com/b/a%20b?versionId=3":          {Bucket: "b", Key: "a b", Version: "3"},
		"https://s3-eu-west-1.amazonaws.com/b/k":                {Bucket: "b", Key: "k"},
		"https://my.s3.bucket.s3.us-gov-west-1.amazonaws.com/k": {Bucket: "my.s3.bucket", Key: "k"},
		"https://b.s3.dualstack.cn-north-1.amazonaws.com.cn/k":  {Bucket: "b", Key: "k"},
		"http://127.0.0.1:5000/b/k":                             {Bucket: "b", Key: "k"},
		"s3://b":                                                {},
		"https://b.s3.amazonaws.com/":                           {},
		"ssm-doc://arn:aws:ssm:us-east-1:1:document/d":          {},
		"child.yaml": {},
	} {
		got, ok := nested.ParseURL(url)
		if !ok {
			got = nested.Object{}
		}
		if got != want {
			t.Errorf("%s: got %+v, %t", url, got, ok)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("https://b.s3.amazonaws.com/k?versionId=1")
	f.Add("s3://b/k?versionId=1")
	f.Fuzz(func(t *testing.T, url string) {
		got, ok := nested.ParseURL(url)
		incomplete := got.Bucket == "" || got.Key == ""
		if ok && incomplete {
			t.Errorf("%q: got %+v", url, got)
		}
	})
}
